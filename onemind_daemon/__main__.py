from onemind_daemon.cli import main

main()
