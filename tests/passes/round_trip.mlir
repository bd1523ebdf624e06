// RUN: mnc-opt %s | mnc-opt | FileCheck %s

// CHECK-LABEL: maned.flow @layer attributes {quantres = 2 : i64, saturate = array<i64: -5, 5>}
maned.flow @layer attributes {quantres = 2, saturate = array<i64: -5, 5>} {
  // CHECK-NEXT: %[[X:.*]] = maned.parameter "x" {range = array<i64: 0, 16>} : tensor<?x2xi32>
  %x = maned.parameter "x" {range = array<i64: 0, 16>} : tensor<?x2xi32>
  // CHECK-NEXT: %[[W:.*]] = maned.constant dense<{{\[\[1\], \[2\]\]}}> : tensor<2x1xi32>
  %w = maned.constant dense<[[1], [2]]> : tensor<2x1xi32>
  // CHECK-NEXT: maned.matmul %[[X]], %[[W]] : (tensor<?x2xi32>, tensor<2x1xi32>) -> tensor<?x1xi32>
  %0 = maned.matmul %x, %w : (tensor<?x2xi32>, tensor<2x1xi32>) -> tensor<?x1xi32>
  // CHECK-NEXT: %[[Y:.*]] = maned.clip %{{.*}} {hi = 9 : i64}
  %y = maned.clip %0 {hi = 9} : (tensor<?x1xi32>) -> tensor<?x1xi32>
  // CHECK: maned.return ["y", "x"] %[[Y]], %[[X]]
  maned.return ["y", "x"] %y, %x : tensor<?x1xi32>, tensor<?x2xi32>
}
