// RUN: mnc-opt --infer-shapes --fuse %s | FileCheck %s
!t = tensor<*xi32>

// A product stays a nest of its own, for the tuned kernels.
// CHECK-LABEL: @epilogue
// CHECK: prim.nest {{.*}} inner 1
// CHECK: prim.nest {{.*}} inner 0
// CHECK-NOT: prim.store
// CHECK: prim.add
// CHECK-NEXT: prim.narrow
// CHECK-NOT: prim.store
// CHECK: prim.max
maned.flow @epilogue attributes {quantres = 0} {
  %x = maned.parameter "x" : !t
  %0 = maned.matmul %x, %x : (!t, !t) -> !t
  %1 = maned.add %0, %x : (!t, !t) -> !t
  %2 = maned.relu %1 : (!t) -> !t
  maned.return ["y"] %2 : !t
}

// CHECK-LABEL: @diamond_and_reduction
// CHECK: prim.nest
// CHECK-NEXT: prim.load
// CHECK-NEXT: prim.abs
// CHECK-NOT: prim.{{store|load|abs}}
// CHECK: prim.mul
// CHECK-NEXT: prim.narrow
// CHECK-NEXT: prim.reduce
maned.flow @diamond_and_reduction attributes {quantres = 0} {
  %x = maned.parameter "x" : !t
  %0 = maned.abs %x : (!t) -> !t
  %1 = maned.relu %0 : (!t) -> !t
  %2 = maned.mul %0, %1 : (!t, !t) -> !t
  %3 = maned.tensor_sum %2 : (!t) -> !t
  maned.return ["y"] %3 : !t
}

// The sum is stored, since it has to be checked.
// CHECK-LABEL: @domains
// CHECK: prim.add
// CHECK: prim.check
// CHECK: prim.root
// CHECK-NEXT: prim.narrow
// CHECK-NEXT: prim.root
maned.flow @domains attributes {quantres = 0} {
  %x = maned.parameter "x" : !t
  %0 = maned.add %x, %x : (!t, !t) -> !t
  %1 = maned.isqrt %0 : (!t) -> !t
  %2 = maned.isqrt %1 : (!t) -> !t
  maned.return ["y"] %2 : !t
}

// CHECK-LABEL: @along_an_axis
// CHECK: prim.mul
// CHECK-NEXT: prim.narrow
// CHECK-NEXT: prim.reduce
maned.flow @along_an_axis attributes {quantres = 0} {
  %x = maned.parameter "x" : !t
  %0 = maned.mul %x, %x : (!t, !t) -> !t
  %1 = maned.tensor_sum %0 {axis = 1} : (!t) -> !t
  maned.return ["y"] %1 : !t
}

// CHECK-LABEL: @returned
// CHECK-COUNT-2: prim.nest
maned.flow @returned attributes {quantres = 0} {
  %x = maned.parameter "x" : !t
  %0 = maned.abs %x : (!t) -> !t
  %1 = maned.relu %0 : (!t) -> !t
  maned.return ["y", "z"] %0, %1 : !t, !t
}
