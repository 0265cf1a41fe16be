from scripts import peers

peers.use_built_package()
