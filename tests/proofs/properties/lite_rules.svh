// What AXI4-Lite asks of a subordinate.
module lite_rules (input clk, input inputs_t in, input outputs_t out);
  offer_rules #(2) b (clk, in.aresetn, out.bvalid, in.bready, out.bresp);
  offer_rules #(34) r (clk, in.aresetn, out.rvalid, in.rready, {out.rdata, out.rresp});

  answer_rules aw (clk, in.aresetn, in.awvalid && out.awready, out.bvalid, in.bready);
  answer_rules w (clk, in.aresetn, in.wvalid && out.wready, out.bvalid, in.bready);
  answer_rules ar (clk, in.aresetn, in.arvalid && out.arready, out.rvalid, in.rready);

  always @* begin
    witness_a_write_succeeds: assert (!(out.bvalid && in.bready && out.bresp == 0));
    witness_a_read_succeeds: assert (!(out.rvalid && in.rready && out.rresp == 0));
  end
endmodule

// The core takes one request at a time, and offers the response from the next cycle.
module answer_rules (input clk, aresetn, requested, valid, ready);
  reg owed = 0;
  always @(posedge clk) owed <= aresetn && (requested || owed && !(valid && ready));

  always @* if (aresetn) begin
    if (valid) no_response_without_a_request: assert (owed);
    if (owed) each_request_has_its_response: assert (valid && !requested);
  end
endmodule
