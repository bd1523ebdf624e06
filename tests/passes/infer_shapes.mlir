// RUN: mnc-opt --infer-shapes %s | FileCheck %s
// RUN: sed 's/64x10/63x10/g' %s | not mnc-opt --infer-shapes 2>&1 | FileCheck %s --check-prefix=REFUSED
!t = tensor<*xi32>

// REFUSED: matmul cannot compute {{.*}} [?x64] and {{.*}} [63x10]
maned.flow @f attributes {quantres = 0} {
  %x = maned.parameter "x" : tensor<?x64xi32>
  %w = maned.parameter "w" : tensor<64x10xi32>
  %any = maned.parameter "any" : !t
  %row = maned.parameter "row" : tensor<?xi32>
  // CHECK: maned.matmul {{.*}} -> tensor<?x10xi32>
  %0 = maned.matmul %x, %w : (tensor<?x64xi32>, tensor<64x10xi32>) -> !t
  // A length that is not 1 is the result's, whatever the other operand's.
  // CHECK-NEXT: maned.add {{.*}} -> tensor<?x10xi32>
  %1 = maned.add %row, %0 : (tensor<?xi32>, !t) -> !t
  // CHECK-NEXT: maned.argmax {{.*}} -> tensor<?x1xi32>
  %2 = maned.argmax %1 {axis = 1} : (!t) -> !t
  // CHECK-NEXT: maned.tensor_sum {{.*}} -> tensor<?x1xi32>
  %3 = maned.tensor_sum %1 {axis = 1} : (!t) -> !t
  // CHECK-NEXT: maned.relu {{.*}} -> tensor<*xi32>
  %4 = maned.relu %any : (!t) -> !t
  %two = maned.constant dense<2> : tensor<i32>
  %four = maned.add %two, %two : (tensor<i32>, tensor<i32>) -> !t
  // CHECK: maned.ones {{.*}} -> tensor<4x?xi32>
  %5 = maned.ones %four, %any : (!t, !t) -> !t
  maned.return []
}
