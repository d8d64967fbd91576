"""The chunks, blocks, boxes and directories that files are made of. Nothing here decodes pixels."""
