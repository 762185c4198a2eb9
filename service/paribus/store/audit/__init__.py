"""The audit log. Scripts add its entries; gateways chain them, archive them and read them."""
