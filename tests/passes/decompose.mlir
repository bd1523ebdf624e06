// RUN: mnc-opt --decompose %s | FileCheck %s --implicit-check-not=maned.add --implicit-check-not=maned.tensor_sum
// RUN: mnc-opt --decompose %s > once.mlir; mnc-opt once.mlir | cmp - once.mlir
!t = tensor<*xi32>

// With no hints, one nest serves every rank, and the run says how an operand broadcasts.
// CHECK-LABEL: @any_rank
// CHECK: %[[SUM:.*]] = prim.shape "add"
// CHECK: prim.extent %[[SUM]]
// CHECK: prim.nest {{.*}} inner 0 for %[[SUM]]
// CHECK-COUNT-2: prim.load {{.*}} spread
// CHECK-NEXT: prim.add
// CHECK-NEXT: prim.narrow
// CHECK-NEXT: prim.store
maned.flow @any_rank attributes {quantres = 0} {
  %a = maned.parameter "a" : !t
  %b = maned.parameter "b" : !t
  %0 = maned.add %a, %b : (!t, !t) -> !t
  maned.return ["y"] %0 : !t
}

// The sum is exact, and only then narrowed as the flow asks.
// CHECK-LABEL: @trapping_sum
// CHECK: prim.nest {{.*}} inner 1
// CHECK: prim.reduce {{.*}} {kind = "sum"}
// CHECK-NEXT: prim.narrow {{.*}} {trap}
maned.flow @trapping_sum attributes {quantres = 0, trap} {
  %x = maned.parameter "x" : tensor<4x6xi32>
  %0 = maned.tensor_sum %x {axis = 1} : (tensor<4x6xi32>) -> !t
  maned.return ["y"] %0 : !t
}

// The first root's operand has to be checked, and the second's is proved not to be negative.
// CHECK-LABEL: @domains
// CHECK: prim.check {{.*}} in #map{{[0-9]*}}[]
// CHECK: within = array<i64: 0, 46340>
// CHECK-NOT: prim.check
// CHECK: prim.return
maned.flow @domains attributes {quantres = 0} {
  %x = maned.parameter "x" : tensor<8xi32>
  %0 = maned.isqrt %x : (tensor<8xi32>) -> !t
  %1 = maned.isqrt %0 : (!t) -> !t
  maned.return ["y"] %1 : !t
}

// A step toward a result is stored as wide as it needs to be.
// CHECK-LABEL: @wide
// CHECK: role = "squares"{{.*}} -> memref<2xi68>
maned.flow @wide attributes {quantres = 2} {
  %x = maned.parameter "x" : tensor<2x16xi32>
  %0 = maned.layernorm %x : (tensor<2x16xi32>) -> !t
  maned.return ["y"] %0 : !t
}

// CHECK-LABEL: @reshaped
// CHECK-NOT: prim.nest
// CHECK: prim.return
maned.flow @reshaped attributes {quantres = 0} {
  %x = maned.parameter "x" : tensor<4x6xi32>
  %0 = maned.reshape %x {dim0 = 24} : (tensor<4x6xi32>) -> !t
  maned.return ["y"] %0 : !t
}
