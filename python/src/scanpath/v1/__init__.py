"""The gRPC contract, as `make generated` writes it."""
