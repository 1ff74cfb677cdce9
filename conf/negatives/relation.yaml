name: relation
