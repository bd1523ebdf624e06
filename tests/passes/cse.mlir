// RUN: mnc-opt --cse %s | FileCheck %s
!t = tensor<*xi32>

// CHECK-LABEL: @commuted
// CHECK: %[[SUM:.*]] = maned.add
// CHECK-NEXT: maned.sub %[[SUM]], %[[SUM]]
maned.flow @commuted attributes {quantres = 0} {
  %a = maned.parameter "a" : !t
  %b = maned.parameter "b" : !t
  %0 = maned.add %a, %b : (!t, !t) -> !t
  %1 = maned.add %b, %a : (!t, !t) -> !t
  %2 = maned.sub %0, %1 : (!t, !t) -> !t
  maned.return ["y"] %2 : !t
}

// CHECK-LABEL: @different
// CHECK-COUNT-2: maned.random
// CHECK-COUNT-2: maned.tensor_sum
maned.flow @different attributes {quantres = 0} {
  %n = maned.parameter "n" : !t
  %0 = maned.random %n, %n {stream = 1} : (!t, !t) -> !t
  %1 = maned.random %n, %n {stream = 2} : (!t, !t) -> !t
  %2 = maned.tensor_sum %0 {axis = 0} : (!t) -> !t
  %3 = maned.tensor_sum %0 {axis = 1} : (!t) -> !t
  maned.return ["a", "b", "c"] %1, %2, %3 : !t, !t, !t
}
