// RUN: mnc-opt --infer-shapes --fuse %s | FileCheck %s
!t = tensor<*xi32>

// CHECK-LABEL: @epilogue
// CHECK: maned.fused
// CHECK-NEXT: maned.matmul
// CHECK-NEXT: maned.add
// CHECK-NEXT: maned.relu
// CHECK-NEXT: maned.yield
maned.flow @epilogue attributes {quantres = 0} {
  %x = maned.parameter "x" : !t
  %0 = maned.matmul %x, %x : (!t, !t) -> !t
  %1 = maned.add %0, %x : (!t, !t) -> !t
  %2 = maned.relu %1 : (!t) -> !t
  maned.return ["y"] %2 : !t
}

// CHECK-LABEL: @diamond_and_reduction
// CHECK: maned.fused -> tensor<1xi32>
// CHECK-NEXT: maned.abs
// CHECK-NEXT: maned.relu
// CHECK-NEXT: maned.mul
// CHECK-NEXT: maned.tensor_sum
maned.flow @diamond_and_reduction attributes {quantres = 0} {
  %x = maned.parameter "x" : !t
  %0 = maned.abs %x : (!t) -> !t
  %1 = maned.relu %0 : (!t) -> !t
  %2 = maned.mul %0, %1 : (!t, !t) -> !t
  %3 = maned.tensor_sum %2 : (!t) -> !t
  maned.return ["y"] %3 : !t
}

// The first root's operand has to be checked, and the second's is proved not to be negative.
// CHECK-LABEL: @domains
// CHECK: maned.add
// CHECK-NEXT: maned.fused
// CHECK-NEXT: maned.isqrt
// CHECK-NEXT: maned.isqrt
maned.flow @domains attributes {quantres = 0} {
  %x = maned.parameter "x" : !t
  %0 = maned.add %x, %x : (!t, !t) -> !t
  %1 = maned.isqrt %0 : (!t) -> !t
  %2 = maned.isqrt %1 : (!t) -> !t
  maned.return ["y"] %2 : !t
}

// CHECK-LABEL: @along_an_axis
// CHECK: maned.fused
// CHECK-NEXT: maned.mul
// CHECK-NEXT: maned.tensor_sum
maned.flow @along_an_axis attributes {quantres = 0} {
  %x = maned.parameter "x" : !t
  %0 = maned.mul %x, %x : (!t, !t) -> !t
  %1 = maned.tensor_sum %0 {axis = 1} : (!t) -> !t
  maned.return ["y"] %1 : !t
}

// CHECK-LABEL: @returned
// CHECK-NOT: maned.fused
maned.flow @returned attributes {quantres = 0} {
  %x = maned.parameter "x" : !t
  %0 = maned.abs %x : (!t) -> !t
  %1 = maned.relu %0 : (!t) -> !t
  maned.return ["y", "z"] %0, %1 : !t, !t
}
