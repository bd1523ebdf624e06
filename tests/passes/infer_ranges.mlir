// RUN: mnc-opt --infer-shapes --infer-ranges %s | FileCheck %s
// RUN: not mnc-opt --infer-shapes --deny-wrap %s 2>&1 | FileCheck %s --check-prefix=DENIED
!t = tensor<*xi32>

maned.flow @f attributes {quantres = 2} {
  %x = maned.parameter "x" {range = array<i64: 0, 10>} : tensor<?x2xi32>
  %any = maned.parameter "any" : !t
  %w = maned.constant dense<[[3, -1], [-2, -4]]> : tensor<2x2xi32>
  // Each column of a constant is bounded alone.
  // CHECK: maned.matmul {{.*}} {maned.range = array<i64: -50, 30>}
  %0 = maned.matmul %x, %w : (tensor<?x2xi32>, tensor<2x2xi32>) -> !t
  // CHECK-NEXT: maned.relu {{.*}} {maned.range = array<i64: 0, 30>}
  %1 = maned.relu %0 : (!t) -> !t
  // CHECK-NEXT: maned.div {{.*}} {maned.range = array<i64: -50, 30>}
  %2 = maned.div %0, %1 : (!t, !t) -> !t
  // CHECK-NEXT: maned.eq {{.*}} {maned.range = array<i64: 1, 1>}
  %3 = maned.eq %any, %any : (!t, !t) -> !t
  // CHECK-NEXT: maned.tanh {{.*}} {maned.range = array<i64: -100, 100>}
  %4 = maned.tanh %any : (!t) -> !t
  // CHECK-NEXT: maned.abs %{{[0-9]+}} :
  // DENIED: abs may wrap
  // DENIED-NEXT: infer_ranges.mlir:[[@LINE+1]]
  %5 = maned.abs %any : (!t) -> !t
  maned.return []
}
