; The 128-bit routines that LLVM calls on WebAssembly, so that a module imports nothing.
; They are weak, and give way to those of a compiler's own library.

define weak hidden i128 @__multi3(i128 %a, i128 %b) nounwind {
  %a.low = trunc i128 %a to i64
  %b.low = trunc i128 %b to i64
  %a.top = lshr i128 %a, 64
  %b.top = lshr i128 %b, 64
  %a.high = trunc i128 %a.top to i64
  %b.high = trunc i128 %b.top to i64

  ; The whole product of the low halves, from their 32-bit digits.
  %a0 = and i64 %a.low, 4294967295
  %b0 = and i64 %b.low, 4294967295
  %a1 = lshr i64 %a.low, 32
  %b1 = lshr i64 %b.low, 32
  %p00 = mul i64 %a0, %b0
  %p10 = mul i64 %a1, %b0
  %p01 = mul i64 %a0, %b1
  %p11 = mul i64 %a1, %b1
  %carry0 = lshr i64 %p00, 32
  %first = add i64 %p10, %carry0
  %first.digit = and i64 %first, 4294967295
  %second = add i64 %p01, %first.digit
  %carry1 = lshr i64 %first, 32
  %carry2 = lshr i64 %second, 32
  %carries = add i64 %carry1, %carry2
  %upper = add i64 %p11, %carries

  %cross1 = mul i64 %a.high, %b.low
  %cross2 = mul i64 %a.low, %b.high
  %cross = add i64 %cross1, %cross2
  %high = add i64 %upper, %cross
  %low = mul i64 %a.low, %b.low

  %high.wide = zext i64 %high to i128
  %high.placed = shl i128 %high.wide, 64
  %low.wide = zext i64 %low to i128
  %product = or i128 %high.placed, %low.wide
  ret i128 %product
}

; LLVM expands a shift in line if it knows that the amount is below 64.
define weak hidden i128 @__ashlti3(i128 %value, i32 %amount) nounwind {
  %is.far = icmp uge i32 %amount, 64
  %far = shl i128 %value, 64
  %start = select i1 %is.far, i128 %far, i128 %value
  %rest = and i32 %amount, 63
  %rest.wide = zext i32 %rest to i128
  %shifted = shl i128 %start, %rest.wide
  ret i128 %shifted
}

define weak hidden i128 @__lshrti3(i128 %value, i32 %amount) nounwind {
  %is.far = icmp uge i32 %amount, 64
  %far = lshr i128 %value, 64
  %start = select i1 %is.far, i128 %far, i128 %value
  %rest = and i32 %amount, 63
  %rest.wide = zext i32 %rest to i128
  %shifted = lshr i128 %start, %rest.wide
  ret i128 %shifted
}

define weak hidden i128 @__ashrti3(i128 %value, i32 %amount) nounwind {
  %is.far = icmp uge i32 %amount, 64
  %far = ashr i128 %value, 64
  %start = select i1 %is.far, i128 %far, i128 %value
  %rest = and i32 %amount, 63
  %rest.wide = zext i32 %rest to i128
  %shifted = ashr i128 %start, %rest.wide
  ret i128 %shifted
}
