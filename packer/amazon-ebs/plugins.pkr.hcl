# Kept apart, as in the other templates, which Packer before 1.7 can also build.
packer {
  required_plugins {
    amazon = {
      source  = "github.com/hashicorp/amazon"
      version = "~> 1.3"
    }
  }
}
