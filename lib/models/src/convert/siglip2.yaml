version: 1
kind: image-text
name: siglip2-base
about: >-
  google/siglip2-base-patch16-224, trained by Google on WebLI: pictures from the web with their texts, in many
  languages. Apache-2.0.
side: 224
tokens: 64
scale: 112.67
