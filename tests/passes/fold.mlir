// RUN: mnc-opt --infer-shapes --fold --dce %s | FileCheck %s
!t = tensor<*xi32>
!s = tensor<i32>

// CHECK-LABEL: @wraps_at_each_step
// CHECK-NEXT: maned.constant dense<-1073741824>
// CHECK-NEXT: maned.return
maned.flow @wraps_at_each_step attributes {quantres = 0} {
  %max = maned.constant dense<2147483647> : !s
  %one = maned.constant dense<1> : !s
  %two = maned.constant dense<2> : !s
  %0 = maned.add %max, %one : (!s, !s) -> !t
  %1 = maned.div %0, %two : (!t, !s) -> !t
  maned.return ["y"] %1 : !t
}

// CHECK-LABEL: @weights
// CHECK-NEXT: maned.constant dense<{{\[\[1, 4\], \[2, 5\], \[3, 6\]\]}}>
// CHECK-NEXT: maned.return
maned.flow @weights attributes {quantres = 0} {
  %w = maned.constant dense<[1, 2, 3, 4, 5, 6]> : tensor<6xi32>
  %0 = maned.reshape %w {rows = 2, cols = -1} : (tensor<6xi32>) -> !t
  %1 = maned.transpose %0 : (!t) -> !t
  maned.return ["y"] %1 : !t
}

// Adding 0 goes. The rest could refuse an operand of unknown shape, so it stays.
// CHECK-LABEL: @identities
// CHECK: %[[X:.*]] = maned.parameter
// CHECK-NOT: maned.add
// CHECK: maned.transpose %[[X]]
// CHECK-NEXT: maned.transpose
// CHECK-NEXT: maned.mul
maned.flow @identities attributes {quantres = 0} {
  %x = maned.parameter "x" : !t
  %zero = maned.constant dense<0> : !s
  %0 = maned.add %zero, %x : (!s, !t) -> !t
  %1 = maned.transpose %0 : (!t) -> !t
  %2 = maned.transpose %1 : (!t) -> !t
  %3 = maned.mul %2, %zero : (!t, !s) -> !t
  maned.return ["y"] %3 : !t
}

// CHECK-LABEL: @constructors_stay_loops
// CHECK: maned.full
// CHECK-NEXT: maned.add
maned.flow @constructors_stay_loops attributes {quantres = 0} {
  %n = maned.constant dense<2000> : !s
  %0 = maned.full %n, %n, %n : (!s, !s, !s) -> !t
  %1 = maned.add %0, %n : (!t, !s) -> !t
  maned.return ["y"] %1 : !t
}

// CHECK-LABEL: @trapped
// CHECK: maned.add
maned.flow @trapped attributes {quantres = 0, trap} {
  %max = maned.constant dense<2147483647> : !s
  %0 = maned.add %max, %max : (!s, !s) -> !t
  maned.return ["y"] %0 : !t
}
