
rules:
  - {id: marker-deny, decision: deny, commands: [touch denied], reason: A test rule., instead: Touch another.}
  - {id: marker-ask, decision: ask, commands: [touch asked], reason: A test question.}
