"""The protobuf schemas, and the code that scripts/generate-protobuf makes from them."""
