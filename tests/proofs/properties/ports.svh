// The ports of any core, gathered in two structures. Those that a core lacks are zero.

typedef struct packed {
  logic aresetn;
  logic s_tvalid, s_tlast, m_tready;
  logic [7:0] s_tdata;
  logic s_tvalidchk, s_tlastchk, m_treadychk, s_tdatachk;
  logic awvalid, wvalid, bready, arvalid, rready;
  logic [11:0] awaddr, araddr;
  logic [31:0] wdata;
  logic [3:0] wstrb;
} inputs_t;

typedef struct packed {
  logic s_tready, m_tvalid, m_tlast;
  logic [31:0] m_tdata;
  logic [5:0] m_tuser;
  logic s_treadychk, m_tvalidchk, m_tlastchk, m_tuserchk, heartbeat;
  logic [3:0] m_tdatachk;
  logic awready, wready, bvalid, arready, rvalid;
  logic [1:0] bresp, rresp;
  logic [31:0] rdata;
  logic alarm;
  logic [2:0] failed;
} outputs_t;

// Bits of `m_axis_tuser`.
localparam ROW_END = 0, UNTRUSTED = 4, PARITY = 5;

// `FAULTY` picks the copy of the Verilog that the test has cut open.
module core #(parameter FAULTY = 0) (input clk, input inputs_t in, output outputs_t out);
  if (FAULTY) begin : copy
    faulty_core top (
      `include "pins.svh"
    );
  end else begin : copy
    rbf_core top (
      `include "pins.svh"
    );
  end
`ifndef PROTECTED
  assign {out.alarm, out.m_tuser[5:3]} = 0;
`endif
`ifndef CORRECT
  assign out.failed = 0;
`endif
`ifndef CHECKED
  assign {out.s_treadychk, out.m_tvalidchk, out.m_tlastchk, out.m_tuserchk} = 0;
  assign {out.m_tdatachk, out.heartbeat} = 0;
`endif
`ifndef LOADABLE
  assign {out.awready, out.wready, out.bvalid, out.arready, out.rvalid} = 0;
  assign {out.bresp, out.rresp, out.rdata} = 0;
`endif
endmodule
