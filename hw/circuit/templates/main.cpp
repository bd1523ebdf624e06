// Clocks the testbench under Verilator, which is quicker so than with delays.
#include "Vmnc_testbench.h"
#include "verilated.h"

int main() {
  VerilatedContext context;
  context.fatalOnError(false);
  // Registers and memories start as noise, as they may in a device.
  context.randReset(2);
  context.randSeed(1);
  Vmnc_testbench bench(&context);
  for (bench.clk = 0; !context.gotFinish(); bench.clk = !bench.clk) bench.eval();
  bench.final();
  return context.gotError();
}
