// RUN: split-file %s parts
// RUN: for part in parts/*; do not mnc-opt $part 2>&1 | FileCheck $part; done

//--- inner.part
// CHECK: inner.part:5:8: 'maned.matmul' op cannot take [2x3] and [2x3]: it needs as many columns
maned.flow @f attributes {quantres = 0} {
  %a = maned.parameter "a" : tensor<2x3xi32>

  %0 = maned.matmul %a, %a : (tensor<2x3xi32>, tensor<2x3xi32>) -> tensor<2x3xi32>
  maned.return []
}

//--- result.part
// CHECK: 'maned.transpose' op gives [3x?], not [2x3]
maned.flow @f attributes {quantres = 0} {
  %a = maned.parameter "a" : tensor<?x3xi32>
  %0 = maned.transpose %a : (tensor<?x3xi32>) -> tensor<2x3xi32>
  maned.return []
}

//--- float.part
// CHECK: must be tensor of 32-bit signless integer values
maned.flow @f attributes {quantres = 0} {
  %a = maned.parameter "a" : tensor<2xf32>
  maned.return []
}

//--- huge.part
// CHECK: passes the limit of 2147483647 elements
maned.flow @f attributes {quantres = 0} {
  %a = maned.constant dense<1> : tensor<100000x100000xi32>
  maned.return []
}

//--- clip.part
// CHECK: lo is 2, but must be at most hi
maned.flow @f attributes {quantres = 0} {
  %a = maned.parameter "a" : tensor<2xi32>
  %0 = maned.clip %a {lo = 2, hi = 1} : (tensor<2xi32>) -> tensor<2xi32>
  maned.return []
}

//--- parameter.part
// CHECK: attribute 'axis' failed to satisfy constraint: {{.*}} fits int32
maned.flow @f attributes {quantres = 0} {
  %a = maned.parameter "a" : tensor<2xi32>
  %0 = maned.softmax %a {axis = 5000000000} : (tensor<2xi32>) -> tensor<2xi32>
  maned.return []
}

//--- range.part
// CHECK: two ordered int32 bounds
maned.flow @f attributes {quantres = 0} {
  %a = maned.parameter "a" {range = array<i64: 3, 1>} : tensor<2xi32>
  maned.return []
}

//--- scale.part
// CHECK: attribute 'quantres' failed to satisfy constraint
maned.flow @f attributes {quantres = 10} {
  maned.return []
}

//--- order.part
// CHECK: parameters first and a return last
maned.flow @f attributes {quantres = 0} {
  %0 = maned.constant dense<1> : tensor<i32>
  %a = maned.parameter "a" : tensor<2xi32>
  maned.return []
}

//--- labels.part
// CHECK: each value has a label
maned.flow @f attributes {quantres = 0} {
  %a = maned.parameter "a" : tensor<2xi32>
  maned.return [] %a : tensor<2xi32>
}

//--- word.part
// CHECK: one of half_away, half_even
maned.flow @f attributes {quantres = 0} {
  %a = maned.parameter "a" : tensor<2xi32>
  %0 = maned.muldiv %a, %a, %a {round = "up"} : (tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  maned.return []
}
