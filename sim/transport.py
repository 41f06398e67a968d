"""What the simulators' transports have in common."""

from rbfhil.model.errors import DeviceError

#: The clock period in waveforms.
CLOCK_NS = 10
#: Tells the cocotb testbench where the driver will call.
SOCKET_VARIABLE = "RBFHIL_TESTBENCH_SOCKET"


def still_busy(cycles: int) -> DeviceError:
    return DeviceError(f"The design is still busy after {cycles:,} cycles; it should be done.")
