from paribus.cli import main

if __name__ == "__main__":  # the gateway's children import this file
    main()
