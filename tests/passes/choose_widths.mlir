// RUN: mnc-opt --choose-widths %s | FileCheck %s
!t = tensor<*xi32>

// The last constant is handed to the caller, who reads int32.
// CHECK-DAG: within = array<i64: -128, 127>{{.*}} -> memref<2xi8>
// CHECK-DAG: within = array<i64: 0, 128>{{.*}} -> memref<2xi16>
// CHECK-DAG: within = array<i64: 1, 2>{{.*}} -> memref<2xi32>
maned.flow @constants attributes {quantres = 0} {
  %x = maned.parameter "x" : tensor<2xi32>
  %a = maned.constant dense<[-128, 127]> : tensor<2xi32>
  %b = maned.constant dense<[0, 128]> : tensor<2xi32>
  %c = maned.constant dense<[1, 2]> : tensor<2xi32>
  %0 = maned.mul %x, %a : (tensor<2xi32>, tensor<2xi32>) -> !t
  %1 = maned.add %0, %b : (!t, tensor<2xi32>) -> !t
  maned.return ["y", "z"] %1, %c : !t, tensor<2xi32>
}
