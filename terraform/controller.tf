# What `winlab run`, `image`, `doctor` and `lab status|reap|prices` need. `lab up|down` need an administrator.
resource "aws_iam_policy" "controller" {
  name = "${local.global}-controller"
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Sid    = "Look" # none of these can be limited to a resource
        Effect = "Allow"
        Action = [
          "ec2:DescribeImages", "ec2:DescribeInstances", "ec2:DescribeKeyPairs", "ec2:DescribeRegions",
          "ec2:DescribeSecurityGroups", "ec2:DescribeSnapshots", "ec2:DescribeSpotPriceHistory",
          "ec2:DescribeSubnets", "ec2:DescribeVolumes", "ec2:DescribeVpcs", "pricing:GetProducts",
        ]
        Resource = "*"
      },
      {
        Sid    = "FindTheLabAndWindows"
        Effect = "Allow"
        Action = "ssm:GetParameter"
        Resource = [
          "arn:${local.partition}:ssm:${var.region}:${local.account}:parameter/winlab/${var.name}/lab",
          "arn:${local.partition}:ssm:${var.region}::parameter/aws/service/ami-windows-latest/*",
        ]
      },
      {
        Sid    = "LaunchInTheLab"
        Effect = "Allow"
        Action = "ec2:RunInstances"
        Resource = concat(
          [for subnet in keys(local.subnets) : "${local.ec2}:*:subnet/${subnet}"],
          [for template in aws_launch_template.machine : template.arn],
          [aws_security_group.machines.arn, "${local.ec2}::image/*", "${local.ec2}::snapshot/*"],
          [for kind in ["key-pair", "network-interface", "spot-instances-request"] : "${local.ec2}:*:${kind}/*"],
        )
      },
      {
        Sid      = "MakeOnlyWhatExpires"
        Effect   = "Allow"
        Action   = ["ec2:CreateImage", "ec2:CreateKeyPair", "ec2:ImportKeyPair", "ec2:RunInstances"]
        Resource = [for kind in ["image", "instance", "key-pair", "snapshot", "volume"] : "${local.ec2}:*:${kind}/*"]
        Condition = {
          StringEquals = { "aws:RequestTag/winlab:lab" = var.name }
          Null         = { "aws:RequestTag/winlab:expires" = "false" }
        }
      },
      {
        Sid      = "TagWhileMaking"
        Effect   = "Allow"
        Action   = "ec2:CreateTags"
        Resource = "*"
        Condition = {
          StringEquals = { "ec2:CreateAction" = ["CreateImage", "CreateKeyPair", "ImportKeyPair", "RunInstances"] }
        }
      },
      {
        Sid    = "ChangeOnlyTheLabs"
        Effect = "Allow"
        Action = [
          "ec2:CreateImage", "ec2:CreateTags", "ec2:DeleteKeyPair", "ec2:DeleteSnapshot", "ec2:DeleteTags",
          "ec2:DeleteVolume", "ec2:DeregisterImage", "ec2:GetConsoleOutput", "ec2:GetPasswordData",
          "ec2:TerminateInstances",
        ]
        Resource  = [for kind in ["image", "instance", "key-pair", "snapshot", "volume"] : "${local.ec2}:*:${kind}/*"]
        Condition = local.ours
      },
      {
        Sid      = "GiveMachinesTheirRole"
        Effect   = "Allow"
        Action   = ["iam:GetInstanceProfile", "iam:PassRole"]
        Resource = [aws_iam_role.machine.arn, aws_iam_instance_profile.machine.arn]
      },
      {
        Sid       = "FirstSpotRequest"
        Effect    = "Allow"
        Action    = "iam:CreateServiceLinkedRole"
        Resource  = "*"
        Condition = { StringEquals = { "iam:AWSServiceName" = "spot.amazonaws.com" } }
      },
      {
        Sid      = "CheckPermissionsFirst"
        Effect   = "Allow"
        Action   = "iam:SimulatePrincipalPolicy"
        Resource = [for kind in ["role", "user"] : "arn:${local.partition}:iam::${local.account}:${kind}/*"]
      },
      {
        Sid      = "KeepInstallers"
        Effect   = "Allow"
        Action   = ["s3:GetObject", "s3:ListBucket", "s3:PutObject"]
        Resource = [for path in ["", "/installers/*"] : "${aws_s3_bucket.store.arn}${path}"]
      },
    ]
  })
}
