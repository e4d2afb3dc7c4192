from tron_app._cli.commands import main

if __name__ == "__main__":
    main()
