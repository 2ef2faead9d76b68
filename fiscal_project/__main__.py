from fiscal_project.command import main

main()
