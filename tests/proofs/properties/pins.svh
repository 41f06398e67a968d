// How the structures of ports.svh meet an exported core.
.aclk(clk), .aresetn(in.aresetn),
.s_axis_tvalid(in.s_tvalid), .s_axis_tready(out.s_tready),
.s_axis_tdata(in.s_tdata), .s_axis_tlast(in.s_tlast),
.m_axis_tvalid(out.m_tvalid), .m_axis_tready(in.m_tready),
.m_axis_tdata(out.m_tdata), .m_axis_tlast(out.m_tlast),
`ifdef CHECKED
.s_axis_tvalidchk(in.s_tvalidchk), .s_axis_treadychk(out.s_treadychk),
.s_axis_tdatachk(in.s_tdatachk), .s_axis_tlastchk(in.s_tlastchk),
.m_axis_tvalidchk(out.m_tvalidchk), .m_axis_treadychk(in.m_treadychk),
.m_axis_tdatachk(out.m_tdatachk), .m_axis_tlastchk(out.m_tlastchk),
.m_axis_tuserchk(out.m_tuserchk), .heartbeat(out.heartbeat),
`endif
`ifdef LOADABLE
.s_axil_awvalid(in.awvalid), .s_axil_awready(out.awready), .s_axil_awaddr(in.awaddr),
.s_axil_wvalid(in.wvalid), .s_axil_wready(out.wready),
.s_axil_wdata(in.wdata), .s_axil_wstrb(in.wstrb),
.s_axil_bvalid(out.bvalid), .s_axil_bready(in.bready), .s_axil_bresp(out.bresp),
.s_axil_arvalid(in.arvalid), .s_axil_arready(out.arready), .s_axil_araddr(in.araddr),
.s_axil_rvalid(out.rvalid), .s_axil_rready(in.rready),
.s_axil_rdata(out.rdata), .s_axil_rresp(out.rresp),
`endif
`ifdef CORRECT
.failed(out.failed),
`endif
`ifdef PROTECTED
.alarm(out.alarm), .m_axis_tuser(out.m_tuser)
`else
.m_axis_tuser(out.m_tuser[2:0])
`endif
