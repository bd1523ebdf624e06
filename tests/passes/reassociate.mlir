// RUN: mnc-opt --reassociate %s | FileCheck %s
!m = tensor<100x100xi32>
!v = tensor<100x1xi32>
!t = tensor<*xi32>

// CHECK-LABEL: @vector_first
// CHECK: %[[BV:.*]] = maned.matmul %1, %2 {{.*}} -> tensor<100x1xi32>
// CHECK-NEXT: maned.matmul %0, %[[BV]]
// CHECK-NEXT: maned.return
maned.flow @vector_first attributes {quantres = 0} {
  %a = maned.parameter "a" : !m
  %b = maned.parameter "b" : !m
  %v = maned.parameter "v" : !v
  %0 = maned.matmul %a, %b : (!m, !m) -> !m
  %1 = maned.matmul %0, %v : (!m, !v) -> !v
  maned.return ["y"] %1 : !v
}

// CHECK-LABEL: @fourth_power
// CHECK: %[[SQUARE:.*]] = maned.matmul %0, %0
// CHECK-NEXT: maned.matmul %[[SQUARE]], %[[SQUARE]]
// CHECK-NEXT: maned.return
maned.flow @fourth_power attributes {quantres = 0} {
  %a = maned.parameter "a" : !m
  %0 = maned.matmul %a, %a : (!m, !m) -> !m
  %1 = maned.matmul %0, %a : (!m, !m) -> !m
  %2 = maned.matmul %1, %a : (!m, !m) -> !m
  maned.return ["y"] %2 : !m
}

// The first product is needed anyway, and the shapes of the last are not known.
// CHECK-LABEL: @left_alone
// CHECK: %[[SQUARE:.*]] = maned.matmul %0, %0
// CHECK-NEXT: %[[NEXT:.*]] = maned.matmul %[[SQUARE]], %1
// CHECK-NEXT: maned.matmul %[[NEXT]], %2
maned.flow @left_alone attributes {quantres = 0} {
  %a = maned.parameter "a" : !m
  %v = maned.parameter "v" : !v
  %any = maned.parameter "any" : !t
  %0 = maned.matmul %a, %a : (!m, !m) -> !m
  %1 = maned.matmul %0, %v : (!m, !v) -> !v
  %2 = maned.matmul %1, %any : (!v, !t) -> !t
  maned.return ["y", "z"] %0, %2 : !m, !t
}
