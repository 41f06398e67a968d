// A design that Verilator has compiled, as a `Device` with a clock. See `rbfhil.sim.verilated`.
#include "Vtop.h"

struct Context {
  VerilatedContext context;
  Context() { context.threads(1); }
};

struct Device : Context, Vtop {
  Device() : Vtop(&context) {}

  void tick() {
    clk = 0;
    eval();
    clk = 1;
    eval();
  }
};

template <class Port> static inline void set(Port &port, uint32_t value) { port = value; }
template <class Port> static inline uint32_t get(const Port &port) { return port; }
