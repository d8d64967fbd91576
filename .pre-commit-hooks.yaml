- id: quantize
  name: compress images
  description: Replace each PNG, GIF or WebP by a smaller one.
  entry: quantize compress --in-place --verbose
  language: python
  files: (?i)\.(png|apng|gif|webp)$
  require_serial: true
- id: quantize-check
  name: check that images are compressed
  description: Fail if any PNG, GIF or WebP could be smaller, and change nothing.
  entry: quantize compress --check
  language: python
  files: (?i)\.(png|apng|gif|webp)$
  require_serial: true
