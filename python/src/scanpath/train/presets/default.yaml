# Trains in minutes on a CPU: a frozen ResNet-18 whose features are cached, and small captioners.
version: 1
evaluation:
  variants: { GL: { gaze: GL }, RG: { gaze: RG }, PG: { gaze: PG } }
