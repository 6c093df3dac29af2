# Apart from ami.pkr.hcl, so that a Packer with the plugin built in can validate that file offline.
packer {
  required_version = ">= 1.9.5"

  required_plugins {
    amazon = {
      source  = "github.com/hashicorp/amazon"
      version = "~> 1.3"
    }
  }
}
