// @TOP@ has more ports than a package has pins. For place and route, this feeds its inputs from a
// shift register and folds its outputs into another, so that no logic is lost.
module mnc_harness (input wire clk, input wire rst_n, input wire din, output wire dout);
  reg  [@INPUT_BITS@:0] inputs;
  wire [@OUTPUT_BITS@-1:0] outputs;
  reg  [@OUTPUT_BITS@-1:0] signature;

  always @(posedge clk) begin
    inputs <= {inputs, din};
    signature <= signature >> 1 ^ outputs;
  end
  assign dout = signature[0];

  @TOP@ circuit (
    .clk(clk),
    .rst_n(rst_n),
@PORTS@
  );
endmodule
