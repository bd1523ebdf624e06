// RUN: mnc-opt --check-budget --max-values 4 --max-tensors 2 %s
// RUN: not mnc-opt --check-budget --max-values 3 %s 2>&1 | FileCheck %s --check-prefix=VALUES
// RUN: not mnc-opt --check-budget --max-tensors 1 %s 2>&1 | FileCheck %s --check-prefix=TENSORS
// RUN: mnc-opt --cse --check-budget --max-values 3 %s
!t = tensor<*xi32>

// VALUES: ELIMIT: flow 'f' has 4 values, and the target takes 3
// TENSORS: ELIMIT: flow 'f' has 2 returns, and the target takes 1
maned.flow @f attributes {quantres = 0} {
  %a = maned.parameter "a" : !t
  %0 = maned.relu %a : (!t) -> !t
  %1 = maned.relu %a : (!t) -> !t
  %2 = maned.add %0, %1 : (!t, !t) -> !t
  maned.return ["y", "a"] %2, %a : !t, !t
}
