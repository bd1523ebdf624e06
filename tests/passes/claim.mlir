// RUN: mnc-opt --claim %s | FileCheck %s
!t = tensor<*xi32>

// CHECK-LABEL: @whole
// CHECK-NOT: prim.nest
// CHECK: prim.call
// CHECK-NOT: prim.nest
maned.flow @whole attributes {quantres = 2} {
  %x = maned.parameter "x" : !t
  %0 = maned.layernorm %x : (!t) -> !t
  maned.return ["y"] %0 : !t
}

// A tuned kernel can only wrap.
// CHECK-LABEL: @saturating
// CHECK-NOT: prim.call
// CHECK: prim.narrow {{.*}} {saturate = array<i64: -50, 50>}
maned.flow @saturating attributes {quantres = 2, saturate = array<i64: -50, 50>} {
  %x = maned.parameter "x" : !t
  %0 = maned.layernorm %x : (!t) -> !t
  maned.return ["y"] %0 : !t
}
