# The descriptions have no classes. This list is model-labelled, and only steers the adaptive curriculum.
version: 1
classes:
  scene: [man, woman, men, women, girl, guy, person, people, student, table, hand, holding, sitting, standing]
