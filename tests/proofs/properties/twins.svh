// A sound core and a faulty one on the same inputs, which need obey no rule.
// `streams` and `load_port` say where their ports differ, as far as a neighbour takes notice.
module twins (input clk, output inputs_t in, output outputs_t due, output outputs_t said,
              output streams, output load_port);
  // Resets and wrong checks can come in any cycle. They are rare only so that random runs get far.
  (* anyseq *) inputs_t wish;
  (* anyseq *) wire [8:0] reset_dice, check_dice;
  always @* begin
    in = wish;
    in.aresetn = reset_dice != 0;
    if (check_dice != 0) begin
      in.s_tvalidchk = !wish.s_tvalid;
      in.s_tlastchk = !wish.s_tlast;
      in.s_tdatachk = ~^wish.s_tdata;
      in.m_treadychk = !wish.m_tready;
    end
`ifdef CORRECT
    // These registers repeat `failed` and `corrections`, which must differ.
    if (wish.araddr[11:2] == `STATUS || wish.araddr[11:2] == `CORRECTIONS) in.araddr = 0;
`endif
`ifdef LOADABLE
    // A self-test would be a second fault.
    if (wish.awaddr[11:2] == `SELF_TEST) in.awaddr = 0;
`endif
  end

  core sound (.clk, .in, .out(due));
  core #(.FAULTY(1)) faulty (.clk, .in, .out(said));

  wire handshakes =
    {said.s_tready, said.s_treadychk, said.m_tvalid, said.m_tvalidchk}
    != {due.s_tready, due.s_treadychk, due.m_tvalid, due.m_tvalidchk};
  wire word =
    {said.m_tdata, said.m_tdatachk, said.m_tlast, said.m_tlastchk, said.m_tuser, said.m_tuserchk}
    != {due.m_tdata, due.m_tdatachk, due.m_tlast, due.m_tlastchk, due.m_tuser, due.m_tuserchk};
  assign streams = handshakes || due.m_tvalid && word;

  assign load_port =
    {said.awready, said.wready, said.bvalid, said.arready, said.rvalid}
    != {due.awready, due.wready, due.bvalid, due.arready, due.rvalid}
    || due.bvalid && said.bresp != due.bresp
    || due.rvalid && {said.rdata, said.rresp} != {due.rdata, due.rresp};
endmodule
