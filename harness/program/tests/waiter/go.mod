module crashloop.invalid/waiter

go 1.16
