// Package formats keeps a sample of what a stack stores and sends, for each
// version of the format, and tests that today's code carries on from it. Its fuzz
// targets damage the same sample. It imports no AWS client, so that they build quickly.
package formats
