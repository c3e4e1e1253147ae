status: {pages: 1}
children:
  - {name: home, data: {title: Notes}}
