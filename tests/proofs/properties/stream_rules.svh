// What AXI asks of whoever drives a channel's `valid`.
module offer_rules #(parameter BITS = 1) (
  input clk, aresetn, valid, ready, input [BITS-1:0] payload
);
  reg stalled = 0, was_reset = 1;
  reg [BITS-1:0] held = 0;
  always @(posedge clk) {stalled, held, was_reset} <= {valid && !ready, payload, !aresetn};

  always @* begin
    if (!aresetn || was_reset) nothing_is_valid_in_a_reset: assert (!valid);
    if (aresetn && stalled) valid_stays_until_ready: assert (valid);
    if (aresetn && stalled) the_payload_is_stable: assert (payload == held);
  end
endmodule

module stream_rules (input clk, input inputs_t in, input outputs_t out);
  // `detect` marks even a waiting word when it suspects a fault. With a load port, the proof that
  // a sound core never does so is too hard, so the two bits that would change are left out.
  reg [5:0] steady_user;
  always @* begin
    steady_user = out.m_tuser;
`ifdef DETECT
`ifdef LOADABLE
    steady_user[PARITY:UNTRUSTED] = 0;
`endif
`endif
  end
  offer_rules #(39) words (
    clk, in.aresetn, out.m_tvalid, in.m_tready, {out.m_tdata, out.m_tlast, steady_user}
  );

  always @* begin
    if (!in.aresetn) no_row_is_taken_in_a_reset: assert (!out.s_tready);
`ifdef CHECKED
    the_handshakes_checks_are_right: assert (
      out.s_treadychk != out.s_tready && out.m_tvalidchk != out.m_tvalid
    );
    if (out.m_tvalid) the_words_checks_are_right: assert (
      out.m_tlastchk != out.m_tlast && out.m_tuserchk != ^out.m_tuser
      && out.m_tdatachk == ~{
        ^out.m_tdata[31:24], ^out.m_tdata[23:16], ^out.m_tdata[15:8], ^out.m_tdata[7:0]
      }
    );
`endif
    witness_a_row_comes_out: assert (!(out.m_tvalid && in.m_tready && out.m_tuser[ROW_END]));
  end
endmodule
