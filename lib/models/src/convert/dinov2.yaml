version: 1
kind: patch-features
name: dinov2-small
about: >-
  facebook/dinov2-small, trained by Meta without labels on LVD-142M: general pictures from the web, not
  ultrasound. Apache-2.0.
patch: 14
patches: 768
mean: [0.485, 0.456, 0.406]
std: [0.229, 0.224, 0.225]
