// Any neighbour that obeys the AXI rules and gives right check signals. The solver picks `wish`.
// The rules are built in and not assumed, so random wishes make legal runs too.
module neighbour (input clk, input outputs_t out, output inputs_t in);
  (* anyseq *) inputs_t wish;
  // Resets and stray writes can come in any cycle. They are rare only so that random runs get far.
  (* anyseq *) wire [8:0] reset_dice, write_dice;
  assign in.aresetn = reset_dice != 0;
  wire [11:0] awaddr = write_dice != 0 ? wish.awaddr[6:0] : wish.awaddr;
  wire [3:0] wstrb = write_dice != 0 ? 4'hf : wish.wstrb;

  sender #(9) rows (
    clk, in.aresetn, wish.s_tvalid, {wish.s_tdata, wish.s_tlast},
    out.s_tready, in.s_tvalid, {in.s_tdata, in.s_tlast}
  );
  wire [11:0] offered;
  sender #(12) aw (clk, in.aresetn, wish.awvalid, awaddr, out.awready, in.awvalid, offered);
`ifdef NO_SELF_TEST
  assign in.awaddr = offered[11:2] == `SELF_TEST ? 0 : offered;
`else
  assign in.awaddr = offered;
`endif
  sender #(12) ar (clk, in.aresetn, wish.arvalid, wish.araddr, out.arready, in.arvalid, in.araddr);
  sender #(36) w (
    clk, in.aresetn, wish.wvalid, {wish.wdata, wstrb},
    out.wready, in.wvalid, {in.wdata, in.wstrb}
  );
  assign {in.m_tready, in.bready, in.rready} = {wish.m_tready, wish.bready, wish.rready};
  assign {in.s_tvalidchk, in.m_treadychk} = ~{in.s_tvalid, in.m_tready};
  assign in.s_tlastchk = in.s_tvalid ? ~in.s_tlast : wish.s_tlastchk;
  assign in.s_tdatachk = in.s_tvalid ? ~^in.s_tdata : wish.s_tdatachk;
endmodule

// It offers what it likes, but holds an offer until that is taken, and makes none in a reset.
module sender #(parameter BITS = 1) (
  input clk, aresetn, wants, input [BITS-1:0] wanted,
  input ready, output valid, output [BITS-1:0] payload
);
  reg stalled = 0;
  reg [BITS-1:0] held = 0;
  assign valid = aresetn && (stalled || wants);
  assign payload = stalled ? held : wanted;
  always @(posedge clk) {stalled, held} <= {valid && !ready, payload};
endmodule
