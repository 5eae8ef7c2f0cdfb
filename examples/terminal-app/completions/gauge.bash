complete -W "--version" gauge
