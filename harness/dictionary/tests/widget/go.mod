module acme.io/widget

go 1.20
