module example.com/terminal-app

go 1.24
