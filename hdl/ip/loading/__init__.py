"""The AXI4-Lite port through which an exported core takes another network of its shape."""
