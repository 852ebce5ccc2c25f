# The words that belong to each class. They give a caption its class, and the class scores their meaning.
# These lists are model-labelled: a language model wrote them, and no sonographer has checked them.
version: 1
classes:
  abdomen: [abdomen, abdominal, adrenal, aorta, belly, bladder, bowel, cord, diaphragm, gallbladder, kidney,
    kidneys, liver, portal, rib, stomach, tummy, umbilical, vein, wall]
  femur: [diaphysis, femur, hip, knee, leg, legs, shaft, thigh, thighbone]
  head: [biparietal, brain, cavum, cerebellar, cerebellum, choroid, cisterna, cranium, falx, head, hemisphere,
    hemispheres, magna, midline, nuchal, pellucidi, pellucidum, plexus, skull, thalami, thalamus, ventricle]
  heart: [aortic, apex, artery, atria, atrium, beating, cardiac, chamber, chambers, heart, heartbeat, left,
    mitral, outflow, pulmonary, right, septum, tract, tricuspid, valve, valves, ventricle, ventricles, vessel]
  spine: [backbone, cervical, coccyx, lumbar, ribs, sacral, sacrum, skin, spinal, spine, thoracic, vertebra,
    vertebrae, vertebral]
