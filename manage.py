#!/usr/bin/env python
from fiscal_project.command import main

if __name__ == "__main__":
    main()
