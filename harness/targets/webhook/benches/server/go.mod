module crashloop.test/fast-webhook

go 1.22
