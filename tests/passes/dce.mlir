// RUN: mnc-opt --dce %s | FileCheck %s
!t = tensor<*xi32>

// An op that could refuse goes too, and an unused parameter stays.
// CHECK: maned.parameter "a"
// CHECK-NEXT: maned.parameter "unused"
// CHECK-NEXT: maned.relu
// CHECK-NEXT: maned.return
maned.flow @f attributes {quantres = 0} {
  %a = maned.parameter "a" : !t
  %b = maned.parameter "unused" : !t
  %0 = maned.sqrt %b : (!t) -> !t
  %1 = maned.matmul %0, %0 : (!t, !t) -> !t
  %2 = maned.relu %a : (!t) -> !t
  maned.return ["y"] %2 : !t
}
