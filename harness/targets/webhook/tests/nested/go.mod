module crashloop.test/nested-webhook

go 1.22
